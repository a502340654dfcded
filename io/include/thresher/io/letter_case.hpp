#pragma once

#include <thresher/core/letter_case.hpp>

namespace thresher::io {
using thresher::lowercase;
}
