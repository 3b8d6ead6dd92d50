"""Questions on what the manual offers: flags, names with their keywords, and Weka's options.

Defaults are held by the answers to the other questions.
"""

import inspect
import json
from importlib import import_module

SAVING = "save load to_state from_state"
LEARNING = "fit partial_fit predict test_then_train"
FILTERING = "filter filter_one judge"
PROBABILITIES = "predict_proba test_then_train_proba"
ONE_BY_ONE = "learn_one predict_one"
PUBLIC = {
    "mdem_ref": {
        "MDEM": f"{LEARNING} merge predict_evolving displacement {SAVING}",
        "AutoMDEM": f"{LEARNING} merge {PROBABILITIES} {SAVING}",
        "DriftMDEM": f"{LEARNING} {PROBABILITIES} {SAVING}",
        "IPPM": f"{FILTERING} {SAVING}",
        "AutoIPPM": f"{FILTERING} {SAVING}",
        "StreamModel": "partial_fit predict test_then_train",
        "read_dataset": "",
        "compare": "",
        "curve": "",
        "stream": "",
        "calibrate": "",
        "audit": "",
        "explain": "",
        "fit_on_cluster": "",
        "Metric": "",
        "Dataset": "",
        "DataError": "",
        "DataWarning": "",
        "SetupError": "",
    },
    "mdem_ref.reference": {
        "MDEM": f"{LEARNING} merge predict_evolving displacement",
        "IPPM": FILTERING,
    },
    "mdem_ref.learners.protocol": {"Prediction": "", "Method": ""},
    "mdem_ref.sklearn": {
        "MDEMClassifier": "fit partial_fit predict decision_function score",
        "AutoMDEMClassifier": "fit partial_fit predict predict_proba score",
        "IPPMSampler": "fit fit_resample",
        "AutoIPPMSampler": "fit fit_resample",
        "AuditSampler": "fit fit_resample",
    },
    "mdem_ref.river": {
        "MDEMClassifier": ONE_BY_ONE,
        "AutoMDEMClassifier": f"{ONE_BY_ONE} predict_proba_one",
        "DriftMDEMClassifier": f"{ONE_BY_ONE} predict_proba_one",
        "RiverLearner": "",
    },
}
# Of these, the manual shows only some keywords. Of the other names it shows all.
KEYWORDS_SHOWN = {
    "Metric": {"needs", "higher_is_better"},
    "Method": {"options", "needs_all_rows"},
    "Dataset": set(),
    "RiverLearner": set(),
}
METHODS_WITH_KEYWORDS = ("fit", "partial_fit", "test_then_train", "test_then_train_proba")
# The changelog has the upgrade step of each.
WITHDRAWN_FLAGS = [(f"mdem {name}", "--format") for name in ("convert", "clean", "predict")]
WITHDRAWN_FLAGS += [("mdem weka crosscheck", "--reference-rows")]


def flags(here):
    here.install_third_party()
    commands = json.loads(here.mdem("extra flags"))
    for command, flag in WITHDRAWN_FLAGS:
        commands[command].pop(flag, None)
    return commands


def names(here):
    return _offered("mdem_ref", "mdem_ref.reference", "mdem_ref.learners.protocol")


def sklearn_names(here):
    return _offered("mdem_ref.sklearn")


def river_names(here):
    return _offered("mdem_ref.river")


def weka_options(here):
    """Each scheme's flags with their defaults, and its properties in the Explorer's editor."""
    return here.in_weka("""
SCHEMES = {
    "classifiers.misc.AutoMDEM": "halfLife sampleSize",
    "classifiers.misc.MDEM": "order frozen scale",
    "classifiers.meta.IPPMClassifier": "classifier streamFilter refitEvery updateBase",
    "filters.supervised.instance.LabelAudit": "action threshold maxLoss classifier",
    "filters.supervised.instance.IPPM": (
        "window memory bins horizon neighbours minClass admit maxLoss"
    ),
}
for name, shown in SCHEMES.items():
    kind = JClass("weka.core.WekaPackageClassLoaderManager").forName(f"weka.{name}")
    scheme = JClass(kind)()
    properties = JClass("java.beans.Introspector").getBeanInfo(kind).getPropertyDescriptors()
    editable = {str(each.getName()) for each in properties if each.getWriteMethod()}
    answers[name] = {
        "flags": {f"-{each.name()}": True for each in scheme.listOptions() if each.name()},
        "defaults": " ".join(map(str, scheme.getOptions())),
        "in the editor": [each for each in shown.split() if each in editable],
    }
""")


def _offered(*modules):
    found = {}
    for module in modules:
        for name, methods in PUBLIC[module].items():
            public = getattr(import_module(module), name)
            found[f"{module}.{name}"] = offer = {}
            if inspect.isclass(public) and issubclass(public, Exception):
                bases = [base for base in public.__mro__ if base.__module__ == "builtins"]
                offer["is a"] = {base.__name__: True for base in bases}
            elif name not in KEYWORDS_SHOWN:
                offer["keywords"] = _keywords(public)
            elif shown := KEYWORDS_SHOWN[name]:
                offer["keywords"] = {key: True for key in _keywords(public) if key in shown}
            for method in methods.split():
                member = getattr(public, method)
                offer[method] = _keywords(member) if method in METHODS_WITH_KEYWORDS else True
    return found


def _keywords(function):
    """Those that help() shows."""
    parameters = inspect.signature(function).parameters.values()
    by_name = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {p.name: True for p in by_name if p.name != "self"}


QUESTIONS = [flags, names, sklearn_names, river_names, weka_options]
