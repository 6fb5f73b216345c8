// Loses 3 blocks of 1,000 bytes. It names nothing of the library's, not even malloc.
static char *volatile newest;

int main() {
    for (int i = 0; i < 3; i++)
        newest = new char[1000];
    newest = nullptr;
}
