import pytest

from gitverify.errors import UsageError
from gitverify.git.trees import FolderTree
from gitverify.schedule.request import Request
from gitverify.settings import Settings, load_settings


def load(folder, text):
    folder.write({".gitverify.toml": text})
    return load_settings([None, FolderTree(folder.path)])


def test_a_file_saved_on_windows_reads_the_same(folder):
    text = 'include = ["./inc/"]\ndefine = ["A", "B=1 + 2"]\n[[function]]\nname="f"\nrequires="x"\n'
    clean = load(folder, text)
    assert (clean.include, clean.define, clean.function[0].name) == (["inc"], ["A", "B=1 + 2"], "f")
    saved = load(folder, b"\xef\xbb\xbf# caf\xe9\r\n" + text.replace("\n", "\r\n").encode())
    assert saved.digest() == clean.digest() != Settings().digest()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cc = 'sh'", "unknown key `cc`"),
        ("[[function]]\nname='f'\nrequires='1'\nensure='1'", "unknown key `function.ensure`"),
        ("[[function]]\nrequires='x'", "`function.name`: Field required"),
        ("include = 'inc'", "`include`: Input should be a valid array"),
        ("include = ['a/../../b']", "inside the project"),
        ("include = ['/usr']", "inside the project"),
        ("define = ['-O2']", "NAME=VALUE"),
        ('define = ["A=1\\nB"]', "NAME=VALUE"),
        ("define = ['A=1\\']", "NAME=VALUE"),
        ("include = [2020-01-01]", "`include`: Input should be a valid string"),
        ("integers = 'big'", "`integers`"),
        ("claims = ['(']", "not a regular expression"),
        ("strict = ", "not valid TOML.*line 1|not valid TOML.*end of"),
    ],
)
def test_a_fault_names_the_file_and_the_key(folder, text, message):
    with pytest.raises(UsageError, match=message) as raised:
        load(folder, text)
    assert str(raised.value).startswith(".gitverify.toml")


def test_paths_and_exclusions_select_files():
    request = Request(Settings(exclude=["src/old/", "**/gen_*.c"]), paths=("src", "*.h", "gen_a.c"))
    paths = ["src/a.c", "src2/a.c", "lib/b.h", "src/old/a.c", "src/gen_a.c", "gen_a.c"]
    assert list(filter(request.selects, paths)) == ["src/a.c", "lib/b.h"]
