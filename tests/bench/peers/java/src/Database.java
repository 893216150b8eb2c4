import com.zaxxer.hikari.HikariDataSource;
import java.sql.SQLException;
import javax.sql.DataSource;

/** The benchmark's PostgreSQL, through one pool of connections. */
final class Database {
  static final DataSource POOL = pool();

  private Database() {}

  private static DataSource pool() {
    var pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:" + System.getenv("DATABASE_URL"));
    pool.setMaximumPoolSize(24);
    pool.addDataSourceProperty("reWriteBatchedInserts", "true");
    return pool;
  }

  static void execute(String sql) throws SQLException {
    try (var connection = POOL.getConnection();
        var statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** Gives the planner statistics, and leaves no work from loading to be done on the clock. */
  static void settle() throws SQLException {
    execute("vacuum analyze");
    execute("checkpoint");
  }
}
