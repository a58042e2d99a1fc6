import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Starts JVMs and other programs. */
public class Family {
    static final String JAVA = System.getProperty("java.home") + "/bin/java";

    static ProcessBuilder child(String java, List<String> options, String name) {
        List<String> words = new ArrayList<>(List.of(java));
        words.addAll(options);
        words.addAll(List.of("-cp", System.getProperty("java.class.path"), "Family", "child", name, ""));
        return new ProcessBuilder(words);
    }

    static void report(ProcessBuilder builder) throws Exception {
        Process process = builder.redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes());
        System.out.println(output.strip() + " (" + process.waitFor() + ")");
    }

    static void greet(String name, int count) {
        System.out.println("hello " + name + " " + count); // @greet
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("child")) {
            greet(args[1], args.length);
            System.exit(3);
        }
        if (args[0].equals("shell")) {
            ProcessBuilder builder = child(JAVA, List.of(), "behind a shell");
            builder.command().addAll(0, List.of("sh", "-c", "\"$@\"; exit 5", "sh"));
            report(builder);
            return;
        }
        greet("parent", args.length);
        ProcessBuilder bare = child("java", List.of(), "two words");
        bare.environment().clear();
        report(bare);
        report(new ProcessBuilder("sh", "-c", "echo shell; exit 4"));
        String agent = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:0";
        report(child(JAVA, List.of(agent), "own agent"));
        report(child(JAVA, ManagementFactory.getRuntimeMXBean().getInputArguments(), "same options"));
        System.exit(7);
    }
}
