import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JupiterTest {
    private final Parcel parcel = new Parcel(2);

    @BeforeEach
    void check() {
        assertEquals(8, parcel.price("home"));
    }

    @ParameterizedTest
    @CsvSource({"home, 8", "abroad, 18"})
    void prices(String zone, int price) {
        assertEquals(price, parcel.price(zone)); // @wrong
    }

    @Test
    @Disabled
    void disabled() {}

    @Test
    void assumes() {
        assumeTrue(false);
    }
}
