// An executable model that answers at once, with its first input.
#include <iostream>
#include <string>

int main() {
  std::ios::sync_with_stdio(false);
  std::string level, sample, first, rest;
  while (std::cin >> level >> sample >> first && std::getline(std::cin, rest))
    std::cout << first << std::endl;
}
