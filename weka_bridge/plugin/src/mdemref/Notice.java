package mdemref;

import java.awt.Frame;
import java.awt.GraphicsEnvironment;
import java.util.Arrays;
import java.util.List;
import javax.swing.JDialog;
import javax.swing.JOptionPane;
import javax.swing.JScrollPane;
import javax.swing.JTextArea;
import javax.swing.SwingUtilities;

/** Tells the user who pressed Apply what a filter did. Weka gives a filter no way to do so. */
public final class Notice {
  private static final int COLUMNS = 56;
  private static final int MOST_LINES = 20;

  private Notice() {}

  /** Opens a window that waits for no answer, if the Preprocess tab is running the filter. */
  public static void show(String title, String summary, List<String> warnings) {
    // A classifier runs its filter in each fold.
    if (isCalledFrom("weka.gui.explorer.PreprocessPanel")
        && !isCalledFrom("weka.classifiers.")
        && !GraphicsEnvironment.isHeadless()) {
      System.err.println(summary); // For Weka's log, which has the warnings already.
      String text = (summary + "\n\n" + String.join("\n\n", warnings)).trim();
      SwingUtilities.invokeLater(() -> open(title, text));
    }
  }

  private static boolean isCalledFrom(String prefix) {
    return Arrays.stream(new Throwable().getStackTrace())
        .anyMatch(frame -> frame.getClassName().startsWith(prefix));
  }

  private static void open(String title, String text) {
    int lines = Arrays.stream(text.split("\n")).mapToInt(line -> 1 + line.length() / 80).sum();
    JTextArea area = new JTextArea(text, Math.min(lines + 1, MOST_LINES), COLUMNS);
    area.setEditable(false);
    area.setLineWrap(true);
    area.setWrapStyleWord(true);
    Frame owner = Arrays.stream(Frame.getFrames()).filter(Frame::isActive).findAny().orElse(null);
    JOptionPane pane = new JOptionPane(new JScrollPane(area), JOptionPane.INFORMATION_MESSAGE);
    JDialog window = pane.createDialog(owner, title);
    pane.addPropertyChangeListener(JOptionPane.VALUE_PROPERTY, closed -> window.dispose());
    window.setModal(false);
    window.setVisible(true);
  }
}
