import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;

import org.junit.FixMethodOrder;
import org.junit.Test;
import org.junit.runners.MethodSorters;

@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class HeavyTest {
    @Test
    public void churns() {
        assertNotEquals(0, Heavy.churn(2_000_000_000L));
    }

    @Test
    public void descends() {
        try {
            Heavy.descend(2000);
        } catch (IllegalStateException expected) {
            assertEquals(4, Parcel.rate("home"));
        }
    }

    @Test
    public void prices() {
        assertEquals(9, Parcel.rate("abroad"));
    }

    @Test
    public void sinks() {
        Heavy.descend(3);
    }
}
