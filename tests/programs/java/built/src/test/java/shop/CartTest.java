package shop;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

@TestMethodOrder(MethodOrderer.MethodName.class)
class CartTest {
    @Test
    void discount() {
        int got = Cart.total(30, 20);
        try {
            assertEquals(24, got); // @discount
        } finally {
            System.out.println("emptied");
        }
    }

    @Test
    void full() {
        assertEquals(30, Cart.total(30, 0));
    }

    @Test
    void several() {
        assertAll( // @several
                () -> assertEquals(5, Cart.total(10, 50)), // @half
                () -> assertEquals(10, Cart.total(10, 0)),
                () -> assertEquals(9, Cart.total(10, 10))); // @tenth
    }
}
