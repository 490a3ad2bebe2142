"""The report's page, in headless Chromium."""
import importlib.util
import os
import shutil
import unittest

from support import SIM, Case, need

ODD_NAME = "</script><b id=markup>{{page.css}}&amp;<!--"


def open_browser():
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--window-size=1300,1000"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = open_browser()
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def show(self, *words):
        self.fenceline("report", "a.db", "-o", "a.html", *words)
        self.browser.get((self.folder / "a.html").as_uri())

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)", selector)

    def names(self):
        return self.texts("#tests tbody td:first-child")

    def test_a_forbidden_outcome_comes_first_with_all_that_explains_it(self):
        words = ["sweep", "MP", "MP+release+acquire", "SB", "--db", "a.db", "--device", "0", "--device", "1", *SIM]
        self.fenceline(*words, "--name", "first")
        self.plant("a.db", "MP+release+acquire", {"0,0": 250, "1,0": 6}, "aF")
        self.fenceline(*words, "--name", "quiet")
        self.show()
        self.assertEqual(self.one("main > :first-child h2").text, "Forbidden outcomes in 1 test")
        self.assertEqual(self.texts("#findings td")[2:5], ["P1:r0=1 P1:r1=0", "6 of 256", "first"])
        self.assertTrue(self.one("#simulated").is_displayed())
        self.assertEqual(self.names()[0], "MP+release+acquire")
        self.assertEqual(len(self.texts("#strips canvas")), 2)
        self.assertEqual(self.texts("#trends tbody td:first-child"), ["quiet", "first"])
        self.assertEqual(len(self.texts("#trends circle")), 4)

        self.one("#findings a").click()
        self.assertIn("st.release.gpu", self.one("#detail pre").text)
        self.assertIn("forbidden by axiom Causality", self.one("#detail").text)
        self.assertEqual(len(self.texts(".witness rect")), 4)
        self.assertGreater(len(self.texts(".witness path.cycle")), 1)
        self.assertEqual(self.texts("#detail tr.forbidden td")[:3], ["P1:r0=1 P1:r1=0 *", "6", "2.34%"])
        planted, = self.sql("a.db", "SELECT id FROM results WHERE forbidden")[0]
        self.assertEqual(self.one("#detail code").text, f"fenceline replay a.db {planted}")
        self.browser.refresh()
        self.assertEqual(self.one("#detail h2").text, "MP+release+acquire")
        self.one("#detail .close").click()
        self.assertFalse(self.one("#detail").is_displayed())

    def test_the_table_searches_sorts_filters_and_pages(self):
        self.fenceline("sweep", "--family", "cycles:55:MP", "IRIW", "Streams+event", "--db", "a.db", "--backend", "sim",
                       "--instances", "1")
        self.show()
        self.assertEqual(self.one("#findings h2").text, "No forbidden outcome in 56 tests")
        self.assertEqual(len(self.names()), 50)
        self.one("#next").click()
        self.assertEqual((len(self.names()), self.names()[-1]), (7, "Streams+event"))
        self.one("#tests th button").click()
        self.assertEqual(self.names()[0], "IRIW")
        self.one("#tests th button").click()
        self.assertEqual(self.names()[0], "Streams+event")
        self.one("#filters button:last-child").click()
        self.assertEqual(self.names(), ["Streams+event"])
        self.one("#filters button:last-child").click()
        self.one("#search").send_keys("P3@cta iriw")
        self.assertEqual(self.names(), ["IRIW"])
        self.one("#strips canvas").click()
        self.assertEqual(self.one("#detail h2").text, "IRIW")
        self.show("--most-tests", "5")
        self.assertIn("lists 5 of 57 tests", self.one("#left-out").text)

    def test_names_and_comments_stay_text(self):
        self.fenceline("sweep", self.write_test("a.litmus", "Mine", ODD_NAME), "--db", "a.db",
                       "--name", "<b id=markup>", *SIM)
        self.sql("a.db", "UPDATE tests SET name = ?", ODD_NAME)
        self.pass_off_as_hardware("a.db", ODD_NAME, ODD_NAME)
        self.show()
        self.assertFalse(self.one("#simulated").is_displayed())
        self.assertEqual(self.names(), [ODD_NAME])
        self.one("#tests a").click()
        self.assertIn(ODD_NAME, self.one("#detail pre").text)
        self.assertEqual(self.texts("#markup"), [])

    def test_pipelines_are_set_out_by_schedule_and_mapping(self):
        self.fenceline("sweep", "MP", "SB", "MP+release+acquire", "--db", "a.db", *SIM)
        self.plant("a.db", "MP", {"1,0": 6, "1,1": 250}, "Aa")
        for old, new in (("MP", "rotated+s3+b4+t64"), ("SB", "identity+s3+b4+t64+handoff"),
                         ("MP+release+acquire", "identity+s2+b4+t32x4+masked")):
            self.sql("a.db", "UPDATE tests SET name = ? WHERE name = ?", f"Pipe+barrier-wait+{new}", old)
        self.show()
        self.assertEqual(self.texts("#pipelines th, #pipelines td"),
                         ["Schedule", "identity", "rotated", "barrier-wait", "clean", "wrong in 1 of 1"])

    def test_a_store_with_no_result_is_not_called_clean(self):
        self.fenceline("sweep", "MP", "--db", "a.db", "--backend", "sim", "--seconds", "99", "--budget", ".1", status=3)
        self.show()
        self.assertRegex(self.one("#findings").text, r"No test has a verdict\n.*out of time")


if __name__ == "__main__":
    need(shutil.which("chromium") and shutil.which("chromedriver") and importlib.util.find_spec("selenium"),
         "chromium, chromium-driver and python3-selenium")
    unittest.main()
