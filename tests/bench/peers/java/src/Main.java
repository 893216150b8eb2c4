import static java.lang.Integer.parseInt;

/** Takes one measurement of one peer, and prints it as a line of JSON. */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
    // Either way by `exit`, as the peers' threads would keep the process alive.
    try {
      System.out.println(measure(args));
      System.exit(0);
    } catch (Throwable error) {
      error.printStackTrace();
      System.exit(1);
    }
  }

  /** The arguments are the peer, the workload, and the workload's sizes. */
  private static Object measure(String[] args) throws Exception {
    if (args[0].equals("db-scheduler")) {
      return DbScheduler.burst(parseInt(args[2]));
    }
    var store = args[0].equals("quartz-in-memory") ? Quartz.Store.MEMORY : Quartz.Store.POSTGRES;
    return switch (args[1]) {
      case "burst" -> QuartzBurst.rate(store, parseInt(args[2]));
      case "steady" -> QuartzSteady.lateness(store, parseInt(args[2]), parseInt(args[3]));
      case "register" -> QuartzCron.register(store, parseInt(args[2]));
      case "memory" -> QuartzCron.memory(store, parseInt(args[2]));
      case "start" -> QuartzStart.firstRun(store);
      default -> throw new IllegalArgumentException("no workload named " + args[1]);
    };
  }
}
