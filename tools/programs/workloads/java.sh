# shellcheck shell=sh
# Compiles and runs streams, threads and compression
cat >Work.java <<'END'
import java.io.ByteArrayOutputStream;
import java.util.TreeMap;
import java.util.stream.*;
import java.util.zip.GZIPOutputStream;

public class Work {
    public static void main(String[] arguments) throws Exception {
        for (int turn = 1; turn <= 5; turn++) {
            var groups = IntStream.range(0, 50000 * turn).parallel().mapToObj(Integer::toHexString)
                .collect(Collectors.groupingBy(String::length, TreeMap::new, Collectors.joining()));
            var bytes = new ByteArrayOutputStream();
            try (var out = new GZIPOutputStream(bytes)) {
                out.write(groups.toString().getBytes());
            }
            System.out.println(bytes.size());
        }
    }
}
END
under java -Xmx256m Work.java
