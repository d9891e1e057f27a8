#pragma once

#include "runtime/crew.hpp"
#include "runtime/transport.hpp"

namespace telescope {

/// The life of a rank other than 0: feeds its threads with rank 0's units until told that there are no more.
void serve(Transport& transport, Crew& crew);

}  // namespace telescope
