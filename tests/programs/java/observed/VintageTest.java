import static org.junit.Assert.assertEquals;

import org.junit.Assume;
import org.junit.Before;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

@RunWith(Parameterized.class)
public class VintageTest {
    @Parameterized.Parameter(0)
    public String zone;
    @Parameterized.Parameter(1)
    public int price;

    private final Parcel parcel = new Parcel(2);

    @Parameterized.Parameters(name = "{0}")
    public static Object[][] zones() {
        return new Object[][] {{"home", 8}, {"abroad", 18}};
    }

    @Before
    public void check() {
        assertEquals(8, parcel.price("home"));
    }

    @Test
    public void prices() {
        assertEquals(price, parcel.price(zone)); // @wrong
    }

    @Test
    public void assumes() {
        Assume.assumeTrue(false);
    }
}
