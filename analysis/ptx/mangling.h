#pragma once

#include <string>
#include <string_view>

namespace fenceline::ptx {

// "ns::add" for _ZN2ns3addIiEEvPi: the names that open an Itanium mangling.
std::string plain_name_of(std::string_view mangled);

}  // namespace fenceline::ptx
