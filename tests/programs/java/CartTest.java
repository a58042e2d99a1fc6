import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import org.junit.jupiter.api.Test;

/** One test fails; the others throw without failing. */
class CartTest {
    static int discounted(int price) {
        if (price < 0) throw new IllegalArgumentException("negative");
        return price - 5;
    }

    @Test
    void refusesNegativePrices() {
        assertThrows(IllegalArgumentException.class, () -> discounted(-1));
    }

    @Test
    void isSkipped() {
        assumeTrue(false);
    }

    @Test
    void takesTwentyPercentOff() {
        int got = discounted(30);
        assertEquals(24, got); // @assertion
    }
}
