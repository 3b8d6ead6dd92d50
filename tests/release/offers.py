"""Questions on what is offered: options, the signatures in docs/api.md, and those of Java."""

import inspect
import json
from importlib import import_module

SAVING = "save load to_state from_state"
CLASSIFYING = "fit partial_fit merge predict test_then_train"
FILTERING = "filter filter_one judge"
PUBLIC = {
    "mdem_ref": {
        "MDEM": f"__call__ {CLASSIFYING} predict_evolving displacement {SAVING}",
        "AutoMDEM": f"__call__ {CLASSIFYING} predict_proba {SAVING}",
        "IPPM": f"__call__ {FILTERING} {SAVING}",
        "AutoIPPM": f"__call__ {FILTERING} {SAVING}",
        "StreamModel": "__call__ partial_fit predict test_then_train",
        "read_dataset": "__call__",
        "compare": "__call__",
        "stream": "__call__",
        "calibrate": "__call__",
        "fit_on_cluster": "__call__",
        "DataError": "__call__",
        "Dataset": "",
        "DataWarning": "",
        "SetupError": "",
    },
    "mdem_ref.reference": {
        "MDEM": f"__call__ {CLASSIFYING} predict_evolving displacement",
        "IPPM": f"__call__ {FILTERING}",
    },
    "mdem_ref.learners.protocol": {
        "Learner": "fit",
        "Model": "predict",
        "ScoringModel": "scores",
        "OnlineLearner": "start",
        "OnlineModel": "test_then_train",
        "Provider": "names create",
        "DiagnosingProvider": "diagnose",
    },
    "mdem_ref.sklearn": {
        "MDEMClassifier": "__call__ fit partial_fit predict decision_function",
        "AutoMDEMClassifier": "__call__ fit partial_fit predict predict_proba",
        "IPPMSampler": "__call__ fit fit_resample",
        "AutoIPPMSampler": "__call__ fit fit_resample",
    },
}
FREE_DEFAULTS = ("sample_size",)  # How much mdem-auto keeps unasked is its own affair.


def options(here):
    here.install_third_party()
    return json.loads(here.mdem("extra options"))


def signatures(here):
    return _signatures("mdem_ref", "mdem_ref.reference", "mdem_ref.learners.protocol")


def sklearn_signatures(here):
    return _signatures("mdem_ref.sklearn")


def weka_signatures(here):
    """What code that was compiled against the jar may use: its public classes' open members."""
    here.env = {"WEKA_HOME": str(here.folder / "wekafiles")}
    here.mdem("weka install")
    return here.python("""
import json, pathlib, zipfile, jpype, mdem_ref
mdem_ref.compare("labor.arff", ["ZeroR"], folds=2)  # Starts Weka, with its packages.
load = jpype.JClass("weka.core.WekaPackageClassLoaderManager").forName
Modifier = jpype.JClass("java.lang.reflect.Modifier")
is_open = lambda each: each.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)

def ancestors(kind):
    parents = filter(None, [kind.getSuperclass(), *kind.getInterfaces()])
    return [each for parent in parents for each in (parent, *ancestors(parent))]

(jar,) = pathlib.Path("wekafiles").rglob("mdem-ref.jar")
answers = {}
for entry in zipfile.ZipFile(jar).namelist():
    kind = load(entry.removesuffix(".class").replace("/", "."))
    if is_open(kind):
        members = *kind.getDeclaredConstructors(), *kind.getDeclaredMethods()
        members += tuple(kind.getDeclaredFields())
        lines = [str(each.toGenericString()) for each in members if is_open(each)]
        lines += [f"is a {each.getName()}" for each in ancestors(kind)]
        answers[str(kind.toGenericString())] = dict.fromkeys(sorted(lines), True)
print(json.dumps(answers))
""")


def _signatures(*modules):
    found = {}
    for module in modules:
        for name, methods in PUBLIC[module].items():
            public = getattr(import_module(module), name)
            found[f"{module}.{name}"] = described = {
                method: _signature(public if method == "__call__" else getattr(public, method))
                for method in methods.split()
            }
            if inspect.isclass(public) and issubclass(public, Exception):
                described["is a"] = {base.__name__: True for base in public.__mro__}
    return found


def _signature(function):
    described = {"required": []}
    for position, p in enumerate(inspect.signature(function).parameters.values()):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            described[p.kind.description] = {}
            continue
        described[p.name] = allowed = {}
        if p.kind != p.KEYWORD_ONLY:
            allowed["position"] = position
        if p.kind != p.POSITIONAL_ONLY:
            allowed["by name"] = True
        if p.default is p.empty:
            described["required"].append(p.name)
        else:
            allowed["default"] = "(any)" if p.name in FREE_DEFAULTS else p.default
    return described


QUESTIONS = [options, signatures, sklearn_signatures, weka_signatures]
