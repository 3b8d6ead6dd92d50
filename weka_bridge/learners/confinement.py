"""What a job file may ask of Weka: its schemes, with those of their options that name no file.

Setting an option can already open a file, so the words are checked before Weka sees them.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache

from mdem_ref.base.errors import DataError
from weka_bridge.jvm import classes_in, java_class, one_at_a_time, package_jars, wekas_classes

_SCHEME = re.compile(
    r"weka\.(associations|attributeSelection|classifiers|clusterers|estimators|filters"
    r"|core\.(neighboursearch|stemmers|stopwords|tokenizers))\.[\w.]+|weka\.core\.\w+Distance"
)
_CLASS_NAME = re.compile(r"[A-Za-z_]\w*(\.[\w$]+)+")
_FLAG = re.compile(r"-[A-Za-z].*")
# How the help of an option says that its value is something outside the spec.
_OUTSIDE = re.compile(r"file|path|director|folder|serializ|\b(dir|url|script)\b", re.IGNORECASE)


def allowed_classes() -> frozenset[str]:
    """Weka's schemes and their parts, and the classes of the packages that the user installed."""
    return classes_in(package_jars()).union(filter(_SCHEME.fullmatch, wekas_classes()))


def check_confined(words: Sequence[str], allowed: Collection[str]) -> None:
    """Refuses a class and its options if, at any depth, they name a file or some other class."""
    barred: dict[str, str] = {}  # The flags that name a file here, each with its class.
    of_nested: dict[str, str] = {}  # Those of the classes whose options follow the next "--".
    for place, word in enumerate(words):
        if word in barred:
            raise DataError(
                f"{word} of {barred[word].rpartition('.')[2]} names a file, and a job's learners "
                "may neither open nor write one. Leave it out, or use mdem compare."
            )
        if word == "--" and place and _FLAG.fullmatch(words[place - 1]):
            barred |= of_nested  # Weka may take it for that flag's value.
        elif word == "--":
            barred, of_nested = of_nested, {}
        elif (inner := _split(word)) != [word]:
            check_confined(inner, allowed)
        else:
            classes = [name for name in allowed if name.endswith(word)]  # As Weka finds them.
            if _CLASS_NAME.fullmatch(word) and not classes:
                raise DataError(f"a job may name only Weka's schemes, and {word} is none.")
            flags = {flag: name for name in classes for flag in _file_flags(name)}
            (of_nested if place else barred).update(flags)


def _split(word: str) -> list[str]:
    """The words that Weka would make of an option's value, if it took that for a scheme."""
    with one_at_a_time, suppress(java_class("java.lang.Exception")):
        return list(map(str, java_class("weka.core.Utils").splitOptions(word)))
    return []


@cache
def _file_flags(class_name: str) -> list[str]:
    loader = java_class("weka.core.WekaPackageClassLoaderManager")
    # A class that cannot be made or asked gets no options from Weka either.
    with one_at_a_time, suppress(java_class("java.lang.Throwable")):
        if java_class("weka.core.OptionHandler").class_.isAssignableFrom(
            loader.forName(class_name, False)
        ):
            return [
                flag
                for each in loader.objectForName(class_name).listOptions()
                if _OUTSIDE.search(f"{each.synopsis()} {each.description()}")
                for flag in (f"-{each.name()}", *str(each.synopsis()).split()[:1])
            ]
    return []
