# shellcheck shell=sh
# Compiles templates from the standard library
cat >work.cc <<'END'
#include <iostream>
#include <map>
#include <sstream>
#include <vector>
int main() {
    std::map<std::string, std::vector<int>> places;
    std::istringstream in("a b c a b a");
    for (std::string word; in >> word;)
        places[word].push_back(in.tellg());
    for (auto &[word, list] : places)
        std::cout << word << list.size() << '\n';
}
END
under g++ -O2 work.cc -o work
cksum work
./work
