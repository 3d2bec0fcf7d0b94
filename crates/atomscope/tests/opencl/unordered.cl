// An exchange through SPACE memory with only BETWEEN to order it.

TEST(exchange, 16, 1, 1) {
    local int shared[16];
    SPACE int *cells = CELLS;
    int lane = get_local_id(0);
    cells[lane] = lane + 1;
    BETWEEN;
    data[100 + lane] = cells[15 - lane];
}
