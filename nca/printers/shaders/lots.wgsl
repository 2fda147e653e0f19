fn count_lots(world: u32, conversion: u32, lots: u32) {
    if (lots != 0u) {
        let index: u32 = world * TALLY_WORDS + FIRST_LOT + 2u * conversion;
        if (tally_add(index, lots) + lots < lots) {
            tally_add(index + 1u, 1u);
        }
    }
}
