import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Counts the runs whose outcome a peer says it has stored. */
final class Tally {
  private static final int PATIENCE_SECONDS = 30;

  private final int expected;
  private final CountDownLatch left;

  Tally(int expected) {
    this.expected = expected;
    left = new CountDownLatch(expected);
  }

  void add() {
    left.countDown();
  }

  /** Waits for all the runs, or until patience runs out, and returns how many there were. */
  long await() throws InterruptedException {
    left.await(PATIENCE_SECONDS, TimeUnit.SECONDS);
    return expected - left.getCount();
  }

  static double perSecond(long count, long startNanos) {
    return count * 1e9 / (System.nanoTime() - startNanos);
  }

  /** More may be stored than were counted, by runs that ended after patience ran out. */
  static void verify(long counted, long stored) {
    if (counted == 0 || stored < counted) {
      throw new IllegalStateException(counted + " were counted, and " + stored + " stored");
    }
  }
}
