import java.nio.file.Path;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** Prints each VM operation's end time, name and thread, through the JDK's typed getters. */
public final class ReadJfr {
    public static void main(String[] arguments) throws Exception {
        for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(arguments[0]))) {
            if (event.getEventType().getName().equals("jdk.ExecuteVMOperation")) {
                System.out.println(event.getEndTime().toEpochMilli() + " "
                        + event.getString("operation") + " " + event.getThread().getOSName());
            }
        }
    }
}
