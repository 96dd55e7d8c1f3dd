void drain(unsigned waiting) {
    while (waiting) waiting--;
}
