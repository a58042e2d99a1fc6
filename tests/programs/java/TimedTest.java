import static org.junit.jupiter.api.Assertions.assertTimeout;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class TimedTest {
    @Test
    @Timeout(5)
    void annotated() throws InterruptedException {
        Thread.sleep(100); // @annotated
    }

    @Test
    void asserted() {
        assertTimeout(Duration.ofHours(1), () -> {
            Thread.sleep(1); // @asserted
        });
    }
}
