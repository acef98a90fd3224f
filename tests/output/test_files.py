import os
import stat

import pytest

from bayesbench.output.files import replacing


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_private_file_stays_private_while_it_is_replaced(tmp_path):
    path = tmp_path / "result.txt"
    path.touch(0o640)
    with replacing(path) as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o640)
