import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.junit.jupiter.api.Test;

class ShopTest {
    @Test
    void noDiscount() {
        assertEquals(105, Shop.checkout(100, 0, 1));
    }

    @Test
    void bigDiscountThreshold() {
        assertEquals(86, Shop.checkout(100, 19, 1));
    }

    @Test
    void bigDiscount() {
        int small = Shop.checkout(100, 10, 1);
        int got = Shop.checkout(300, 25, 1);
        assertEquals(List.of(95, 230), List.of(small, got)); // @assert
    }

    @Test
    void smallDiscount() {
        assertEquals(195, Shop.checkout(200, 5, 1));
    }
}
