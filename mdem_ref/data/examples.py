from mdem_ref.core.schema import Examples as Examples
from mdem_ref.core.schema import Schema as Schema
from mdem_ref.core.schema import joined as joined
from mdem_ref.core.schema import latest as latest
from mdem_ref.core.schema import learnable as learnable
