from mdem_ref.core.attribute import Attribute as Attribute
from mdem_ref.core.attribute import Kind as Kind
