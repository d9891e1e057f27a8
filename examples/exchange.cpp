// The right to exchange one asset for another, correlated one. The program owns MPI, and gets the result as a
// value on every rank:
//   mpirun -n 2 exchange
#include <array>
#include <cstdio>
#include <telescope/mpi.hpp>
#include <telescope/sde.hpp>

using namespace telescope;

struct Exchange : Sde {
  Exchange() : Sde{.maturity = 2, .correlation = {{1, 0.4}, {0.4, 1}}} {}

  auto drift(const auto& s, double /*t*/) const { return std::array{rate * s[0], rate * s[1]}; }
  auto diffusion(const auto& s, double /*t*/) const { return std::array{0.3 * s[0], 0.2 * s[1]}; }
  auto payoff(const auto& s) const { return exp(-rate * maturity) * max(s[0] - s[1], 0.0); }

  std::array<double, 2> start{100, 95};
  double rate = 0.05;
};

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  const Report report = run(SdeModel<Exchange>(), {.eps = 0.005}, MPI_COMM_WORLD);
  std::printf("rank %d: %.6f +- %.6f\n", rank, report.outputs[0].estimate, report.outputs[0].rmse);

  MPI_Finalize();
  return report.ok() ? 0 : 3;
}
