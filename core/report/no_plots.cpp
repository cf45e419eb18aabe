// Takes the place of plot.cpp where the build finds no gnuplot-iostream.
#include "base/errors.hpp"
#include "report/plot.hpp"

namespace rdmabench {

std::string render_png(const Chart& /*chart*/) {
  throw CannotRun("this rdmabench was built without gnuplot-iostream; the release has plots");
}

}  // namespace rdmabench
