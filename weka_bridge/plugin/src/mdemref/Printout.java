package mdemref;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import weka.core.Attribute;
import weka.core.Utils;

/** A trained MDEM as a table, with a column for each class. */
public final class Printout {
  private final Model model;
  private final int decimals;
  private final List<String[]> rows = new ArrayList<>();

  private Printout(Model model, int decimals) {
    this.model = model;
    this.decimals = decimals;
  }

  public static String of(Model model, int decimals, boolean frozen) {
    return new Printout(model, decimals).text(frozen);
  }

  private String text(boolean frozen) {
    Attribute classes = model.header.classAttribute();
    add("Class", classes::value);
    add("  weight", c -> Utils.doubleToString(model.weights[c], decimals));
    for (Column column : model.columns) {
      rows.add(new String[] {"\n" + title(column)});
      add("  mean", c -> number(column.mean(c)));
      if (model.order > 1) {
        String name = model.order == 2 ? "variance" : "moment " + model.order;
        add("  " + name, c -> number(column.moment(c)));
      }
    }
    StringBuilder text = new StringBuilder("MDEM of order " + model.order);
    text.append(frozen ? ", frozen" : ", evolving within each batch of test rows");
    text.append(model.scaled ? ", attributes scaled by their range" : ", attributes unscaled");
    text.append("\n\n").append(table());
    for (int c = 0; c < classes.numValues(); c++) {
      if (!model.isCandidate(c)) {
        text.append("\nClass ").append(classes.value(c)).append(" is too small to be predicted.");
      }
    }
    return text.toString();
  }

  private String title(Column column) {
    Attribute attribute = model.header.attribute(column.attribute);
    String name = attribute.name();
    if (column.label != Column.NUMERIC) {
      name += " = " + attribute.value(column.label);
    }
    if (Double.isNaN(column.range())) {
      return name + " (always missing: left out)";
    }
    if (column.range() == 0 && model.scaled) {
      return name + " (constant: left out)";
    }
    return column.label == Column.NUMERIC ? name + " (range " + number(column.range()) + ")" : name;
  }

  private void add(String name, IntFunction<String> cell) {
    String[] row = new String[model.weights.length + 1];
    row[0] = name;
    for (int c = 0; c < model.weights.length; c++) {
      row[c + 1] = cell.apply(c);
    }
    rows.add(row);
  }

  /** Moments span many magnitudes, so those that the decimals would hide get an exponent. */
  private String number(double value) {
    if (Double.isNaN(value)) {
      return "?";
    }
    double size = Math.abs(value);
    boolean plain = size == 0 || (size >= Math.pow(10, -decimals) && size < 1e15);
    return String.format(Locale.ROOT, "%." + decimals + (plain ? "f" : "e"), value);
  }

  private String table() {
    int[] widths = new int[model.weights.length + 1];
    for (String[] row : rows) {
      for (int i = 0; i < row.length && row.length > 1; i++) {
        widths[i] = Math.max(widths[i], row[i].length());
      }
    }
    StringBuilder text = new StringBuilder();
    for (String[] row : rows) {
      text.append(row.length > 1 ? String.format("%-" + widths[0] + "s", row[0]) : row[0]);
      for (int i = 1; i < row.length; i++) {
        text.append(String.format("%" + (widths[i] + 3) + "s", row[i]));
      }
      text.append('\n');
    }
    return text.toString();
  }
}
