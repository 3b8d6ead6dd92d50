package mdemref.auto;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/** A trained AutoMDEM in words: its experts' weights, and the attributes that matter. */
final class BlendPrintout {
  private static final int MOST_ATTRIBUTES = 20;

  private BlendPrintout() {}

  static String of(Blend blend, Layout layout, int decimals) {
    Map<String, Double> experts = new LinkedHashMap<>();
    for (int e = 0; e < blend.weights.length; e++) {
      experts.put(blend.experts.get(e).name(), blend.weights[e]);
    }
    String text =
        format("AutoMDEM, from the moments of %,d rows", blend.rows)
            + format(" and a sample of %,d\n\n", blend.sampledRows)
            + "The blend: each expert's weight, by how well it predicts rows that it left out\n\n"
            + table(experts, "." + decimals + "f");
    return Numbers.sum(blend.importance) > 0 ? text + attributes(blend, layout) : text;
  }

  private static String attributes(Blend blend, Layout layout) {
    double total = Numbers.sum(blend.importance);
    Map<String, Double> shares = new LinkedHashMap<>();
    IntStream.range(0, layout.width)
        .boxed()
        .sorted(Comparator.comparingDouble(j -> -blend.importance[j]))
        .limit(MOST_ATTRIBUTES)
        .forEach(j -> shares.put(layout.attribute(j).name(), 100 * blend.importance[j] / total));
    int others = layout.width - shares.size();
    return "\nThe attributes that matter: each one's share of "
        + (blend.hasTrees ? "the impurity that the coarse forest removes" : "the kernel's distance")
        + "\n\n"
        + table(shares, ".1f%%")
        + (others > 0 ? format("  and %,d more\n", others) : "");
  }

  private static String table(Map<String, Double> figures, String pattern) {
    int width = figures.keySet().stream().mapToInt(String::length).max().getAsInt() + 1;
    StringBuilder text = new StringBuilder();
    figures.forEach(
        (name, figure) -> text.append(format("  %-" + width + "s %6" + pattern + "\n", name, figure)));
    return text.toString();
  }

  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
