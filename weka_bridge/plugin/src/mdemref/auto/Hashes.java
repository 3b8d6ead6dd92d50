package mdemref.auto;

import java.util.stream.IntStream;

/** Random bits from whole numbers, which are the same on every machine and need no seed. */
public final class Hashes {
  private Hashes() {}

  /** The bits of a value, with a missing one as infinity. */
  public static long bits(double value) {
    return Double.doubleToLongBits(Double.isNaN(value) ? Double.POSITIVE_INFINITY : value);
  }

  /** SplitMix64's finaliser. */
  public static long mix(long z) {
    z = (z ^ z >>> 30) * 0xBF58476D1CE4E5B9L;
    z = (z ^ z >>> 27) * 0x94D049BB133111EBL;
    return z ^ z >>> 31;
  }

  /** A number from 0 to 2^32 - 1, from a key in that range and a whole number. */
  static long draw(long key, int number) {
    int z = (int) key + (number + 1) * 0x61C88647;
    z = (z ^ z >>> 16) * 0x45D9F3B;
    z = (z ^ z >>> 16) * 0x45D9F3B;
    return Integer.toUnsignedLong(z ^ z >>> 16);
  }

  /** The numbers below `size`, in the rising order of their draws, which start at `first`. */
  static int[] shuffled(long key, int first, int size) {
    return IntStream.range(0, size)
        .mapToLong(k -> draw(key, first + k) * size + k)
        .sorted()
        .mapToInt(both -> (int) (both % size))
        .toArray();
  }

  /** A drawn number as a share, from 0 to just under 1. */
  static double share(long drawn) {
    return drawn * 0x1p-32;
  }
}
