package mdemref;

import weka.core.Option;
import weka.core.Utils;

/** Reads and describes options, with messages that name the option at fault. */
public final class Options {
  private Options() {}

  /** Removes a flag and its value from the options. */
  public static String text(String flag, String[] options, String fallback) throws Exception {
    String value = Utils.getOption(flag, options);
    return value.isEmpty() ? fallback : value;
  }

  public static int integer(String flag, String[] options, int fallback) throws Exception {
    String value = text(flag, options, String.valueOf(fallback));
    try {
      return Integer.parseInt(value);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(
          "-" + flag + " takes a whole number, not '" + value + "'.");
    }
  }

  public static double number(String flag, String[] options, double fallback) throws Exception {
    String value = text(flag, options, String.valueOf(fallback));
    try {
      return Double.parseDouble(value);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException("-" + flag + " takes a number, not '" + value + "'.");
    }
  }

  /** Whether the flag chooses the second of its two words. */
  public static boolean chooses(String flag, String[] options, String usual, String other)
      throws Exception {
    return choice(flag, options, usual, other) == 1;
  }

  /** Which of its words the flag chooses. The first is the default. */
  public static int choice(String flag, String[] options, String... words) throws Exception {
    String value = text(flag, options, words[0]);
    for (int i = 0; i < words.length; i++) {
      if (value.equalsIgnoreCase(words[i])) {
        return i;
      }
    }
    throw new IllegalArgumentException(
        "-" + flag + " takes " + String.join(" or ", words) + ", not '" + value + "'.");
  }

  public static double share(double value, String name) {
    if (!(value >= 0 && value <= 1)) {
      throw new IllegalArgumentException(name + " must be from 0 to 1, not " + value + ".");
    }
    return value;
  }

  public static int atLeast(int least, int value, String name) {
    if (value < least) {
      throw new IllegalArgumentException(
          name + " must be at least " + least + ", not " + value + ".");
    }
    return value;
  }

  public static Option valued(String flag, String value, String tip, Object fallback) {
    String help = indented(tip) + "\n\t(default: " + fallback + ")";
    return new Option(help, flag, 1, "-" + flag + " <" + value + ">");
  }

  public static Option flag(String flag, String tip) {
    return new Option(indented(tip), flag, 0, "-" + flag);
  }

  /** A tool tip as lines of help that fit a terminal. */
  private static String indented(String tip) {
    return "\t" + tip.replaceAll("(.{1,70})( |$)", "$1\n\t").trim();
  }
}
