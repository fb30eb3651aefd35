import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;

/** RunSql FILE TASKS: runs the file's inserts as one job, on a cluster within this process. */
public final class RunSql {
  public static void main(String[] args) throws Exception {
    Configuration settings = Configuration.fromMap(Map.of(
        "parallelism.default", args[1],
        // Hudi commits at each checkpoint. The first comes late enough to hold the whole sample.
        "execution.checkpointing.interval", "25s",
        "execution.checkpointing.min-pause", "25s",
        "restart-strategy", "none",
        "rest.bind-port", "0",
        "akka.ask.timeout", "2min",
        "heartbeat.timeout", "300000"));
    for (String name : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"}) {
      settings.setString(name, "127.0.0.1");
    }
    TableEnvironment tables = TableEnvironment.create(settings);
    StatementSet inserts = tables.createStatementSet();
    for (String statement : Files.readString(Path.of(args[0])).strip().split(";")) {
      if (statement.strip().startsWith("INSERT")) {
        inserts.addInsertSql(statement);
      } else {
        tables.executeSql(statement);
      }
    }
    try {
      inserts.execute().await();
    } catch (Exception failure) {
      // Exit explicitly, because the cluster's threads would keep the process alive.
      failure.printStackTrace();
      System.exit(1);
    }
  }
}
