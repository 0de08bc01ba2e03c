from typing import Any

from fastreg._core.arrays import Floats

def real_array(returned: Any, source: str) -> Floats: ...
