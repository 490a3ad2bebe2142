// What the devices say of themselves.
#pragma once

#include <cstddef>

namespace fenceline::runner::stand_in {

// By the number that cudaDeviceAttr and CUdevice_attribute share. What the devices lack, such as textures, is 0.
int device_attribute(int attribute, int device);

// Fills a cudaDeviceProp of CUDA 12 or 13.
void write_properties(std::byte* properties, int device, int major);

void write_uuid(std::byte* uuid, int device);

}  // namespace fenceline::runner::stand_in
