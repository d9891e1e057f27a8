#include "models/catalogue.hpp"
#include "telescope/run.hpp"

int main(int argc, char** argv) { return telescope::command_line(argc, argv, telescope::built_in_models()); }
