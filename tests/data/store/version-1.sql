-- A store as schema version 1 wrote it. Never edit it: add a file for each later version.
PRAGMA application_id = 1179534156;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE sweeps (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  plan TEXT NOT NULL,
  shards INTEGER NOT NULL,
  started REAL NOT NULL,
  command TEXT NOT NULL,
  UNIQUE (name, plan, shards));
INSERT INTO sweeps VALUES(1,'night','a145ab0227d1a0d7',1,1798203270.3195402621,'fenceline sweep MP --backend=sim --db=v1.db --instances=256 --name=night');
CREATE TABLE shards (
  sweep INTEGER NOT NULL REFERENCES sweeps,
  number INTEGER NOT NULL,
  state TEXT NOT NULL,
  PRIMARY KEY (sweep, number)) WITHOUT ROWID;
INSERT INTO shards VALUES(1,1,'complete');
CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  backend TEXT NOT NULL,
  name TEXT NOT NULL,
  number INTEGER NOT NULL,
  driver TEXT NOT NULL,
  UNIQUE (backend, name, number, driver));
INSERT INTO devices VALUES(1,'sim','the simulator',0,'none');
CREATE TABLE tests (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  hash TEXT NOT NULL,
  language TEXT NOT NULL,
  text TEXT NOT NULL);
INSERT INTO tests VALUES(1,'MP','6a26bb956d4d5b82','litmus',replace('PTX MP\n"Message passing: the flag is seen, the data is not."\nTwin=MP+release+acquire\n{\nx=0;\ny=0;\n}\n P0@cta 0,gpu 0      | P1@cta 1,gpu 0       ;\n st.relaxed.gpu x, 1 | ld.relaxed.gpu r0, y ;\n st.relaxed.gpu y, 1 | ld.relaxed.gpu r1, x ;\nexists (P1:r0 == 1 /\ P1:r1 == 0)\n','\n',char(10)));
CREATE TABLE results (
  id INTEGER PRIMARY KEY,
  sweep INTEGER NOT NULL REFERENCES sweeps,
  device INTEGER NOT NULL REFERENCES devices,
  test INTEGER NOT NULL REFERENCES tests,
  finished REAL NOT NULL,
  status TEXT NOT NULL,
  sought_verdict TEXT,
  instances INTEGER NOT NULL,
  matched INTEGER NOT NULL,
  sought INTEGER NOT NULL,
  sought_while_tuning INTEGER NOT NULL,
  forbidden INTEGER NOT NULL,
  unknown INTEGER NOT NULL,
  gave_up INTEGER NOT NULL,
  launches INTEGER NOT NULL,
  seconds REAL NOT NULL,
  tuning_seconds REAL NOT NULL,
  holds INTEGER,
  terminates INTEGER,
  seed INTEGER NOT NULL,
  settings_measured INTEGER NOT NULL,
  settings TEXT,
  host TEXT,
  compiler TEXT,
  version TEXT,
  variables TEXT NOT NULL,
  histogram TEXT NOT NULL,
  verdicts TEXT NOT NULL,
  details TEXT NOT NULL,
  UNIQUE (sweep, device, test));
INSERT INTO results VALUES(1,1,1,1,1798203270.4244358539,'ran','allowed',2048,0,0,0,0,0,0,1,0.014789052000000000447,0.0,0,1,1,1,'rotate=1,batch=1,groups=4,teams=4,rounds=4,hop=17,lane_mul=1,sync=0,jitter=0,stress=0,stress_lines=64,stress_loads=0,x.mul=1,x.spread=1,x.cold=0,y.mul=1,y.spread=1,y.cold=0,P0.delay=0,P1.delay=0,P1.preload=0','host','none','0.1.0','P1:r0,P1:r1','{"0,0":672,"0,1":0,"1,0":0,"1,1":1376}','aaAa','{"settings_tuned":0,"condition":"exists (P1:r0 == 1 /\\ P1:r1 == 0)","budget":{"instances":256,"loop_bound":4,"tuned":true}}');
CREATE INDEX tests_by_name ON tests (name, hash);
CREATE INDEX forbidden_results ON results (sweep) WHERE forbidden > 0;
COMMIT;
