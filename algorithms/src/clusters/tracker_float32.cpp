#include "clusters/tracker_of.hpp"

namespace thresher::detail {

#define THRESHER_INSTANTIATE(Exec)                                                                                 \
  template std::unique_ptr<Tracker<Exec>> make_tracker<float>(Exec const&, ClusterOptions const&, Pedestal const&, \
                                                              Vector<double, Exec> const&, int);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
