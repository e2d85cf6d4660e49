import pytest

from draftproof.errors import InputError
from draftproof.textfiles import read_json, read_lines, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_reads_the_same_however_windows_saved_it(tmp_path, encoding):
    (path := tmp_path / "f").write_text('[\n"é😀"]', encoding, newline="\r\n")

    assert (list(read_lines(path)), read_json(path)) == (["[\n", '"é😀"]'], ["é😀"])


def test_the_limit_is_on_the_whole_text_or_on_one_streamed_line(tmp_path):
    (path := tmp_path / "f").write_text("abc\n" * 5 + "abcdefgh")

    assert len(list(read_lines(path, limit=8))) == 6
    with pytest.raises(InputError, match="line 6 is longer than the limit of 7"):
        list(read_lines(path, limit=7))
    with pytest.raises(InputError, match="larger than the limit of 8"):
        read_text(path, limit=8)
