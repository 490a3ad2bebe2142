// Thrust and CUB ask much of the runtime before they launch, and their blocks wait for each other.
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "cases.h"

CASE(sort_and_scan) {
  std::vector<int> host(20000), back(host.size());
  for (size_t at = 0; at < host.size(); ++at) host[at] = at * 7919 % 1009;
  thrust::device_vector<int> device(host.begin(), host.end());
  thrust::sort(device.begin(), device.end());
  thrust::inclusive_scan(device.begin(), device.end(), device.begin());
  thrust::copy(device.begin(), device.end(), back.begin());
  std::sort(host.begin(), host.end());
  std::partial_sum(host.begin(), host.end(), host.begin());
  EXPECT(back == host);
}
