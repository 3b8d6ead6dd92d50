"""The Weka package: its Java sources, and the zip that `build` makes of them."""

from pathlib import Path

NAME = "mdem-ref"
FOLDER = Path(__file__).parent
ZIP = FOLDER / f"{NAME}.zip"
JAR_NAME = f"{NAME}.jar"

MDEM_CLASS = "weka.classifiers.misc.MDEM"
IPPM_CLASS = "weka.filters.supervised.instance.IPPM"
STREAM_CLASS = "weka.classifiers.meta.IPPMClassifier"
AUTO_CLASS = "weka.classifiers.misc.AutoMDEM"
AUDIT_CLASS = "weka.filters.supervised.instance.LabelAudit"
