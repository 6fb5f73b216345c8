/* Loses C++ objects: a container, a cycle of shared pointers, and one to an exception.
   Lost bytes/blocks: direct 108/3 indirect 2132/41 */
#include "leak/leaking.h"

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Peer {
    std::shared_ptr<Peer> other;
};

OWN_FRAME static void fail() {
    use(new int[7]);
    throw std::runtime_error("a message too long to be stored in place");
}

int main() {
    auto *table = new std::map<int, std::vector<std::string>>;
    for (int i = 0; i < 10; i++)
        (*table)[i].assign(2, std::string(40, 'x'));
    use(table);

    auto peer = std::make_shared<Peer>();
    peer->other = std::make_shared<Peer>();
    peer->other->other = peer;

    try {
        fail();
    } catch (const std::exception &error) {
        use(error.what());
    }
    return 0;
}
