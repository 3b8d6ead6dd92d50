package mdemref.auto;

import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/** A trained AutoMDEM in words: its experts' weights, and the attributes that matter. */
final class BlendPrintout {
  private static final int MOST_ATTRIBUTES = 20;

  /** Each attribute costs some predictions, so wider data goes without that part. */
  private static final int WIDEST = 1_000;

  private static final int PREDICTIONS = 10_000;
  private static final int MOST_ROWS = 300;

  private BlendPrintout() {}

  static String of(Blend blend, Layout layout, int decimals) {
    Map<String, Double> experts = new LinkedHashMap<>();
    double total = Numbers.sum(blend.weights);
    for (int e = 0; e < blend.weights.length; e++) {
      experts.put(blend.experts.get(e).name(), Numbers.ratio(blend.weights[e], total));
    }
    String text =
        format("AutoMDEM, from the moments of %,d rows", blend.rows)
            + format(" and a sample of %,d\n\n", blend.sampledRows);
    if (total == 0) {
      return text + "No expert beats guessing, so every row gets the shares of the classes.\n";
    }
    text +=
        "The blend: each expert's share of the vote, by how well it predicts left-out rows\n\n"
            + table(experts, "." + decimals + "f");
    double[] effects = layout.width > WIDEST ? new double[0] : effects(blend, layout.width);
    return Numbers.sum(effects) > 1e-9 ? text + attributes(effects, layout) : text;
  }

  /** How far the blend's probabilities move when an attribute takes another row's value. */
  private static double[] effects(Blend blend, int width) {
    Row[] sample = blend.judged.rows;
    int[] order = Hashes.shuffled(0, 0, sample.length);
    int most = Math.min(PREDICTIONS / Math.max(width, 1), MOST_ROWS);
    double[][] rows = new double[Math.min(most, order.length)][];
    Arrays.setAll(rows, i -> sample[order[i]].x.clone());
    double[][] before = blend.probabilities(rows);
    double[] effects = new double[width];
    for (int j = 0; j < width; j++) {
      for (int i = 0; i < rows.length; i++) {
        rows[i][j] = sample[order[(i + 1) % order.length]].x[j];
      }
      double[][] after = blend.probabilities(rows);
      for (int i = 0; i < rows.length; i++) {
        rows[i][j] = sample[order[i]].x[j];
        for (int c = 0; c < after[i].length; c++) {
          effects[j] += Math.abs(after[i][c] - before[i][c]);
        }
      }
    }
    return effects;
  }

  private static String attributes(double[] effects, Layout layout) {
    double total = Numbers.sum(effects);
    Map<String, Double> shares = new LinkedHashMap<>();
    IntStream.range(0, layout.width)
        .boxed()
        .sorted(Comparator.comparingDouble(j -> -effects[j]))
        .limit(MOST_ATTRIBUTES)
        .forEach(j -> shares.put(layout.attribute(j).name(), 100 * effects[j] / total));
    int others = layout.width - shares.size();
    return "\nThe attributes that matter: how far the answers move when each is shuffled\n\n"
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
