"""Label files as people write them."""

from pathlib import Path

import pytest


def labels_of(command, text):
    Path("names.txt").write_bytes(text.encode())
    return command("run", "colours.armnn", "--labels", "names.txt", "--json")


@pytest.mark.parametrize(
    "text",
    [
        "red\ngreen\nblue",
        "\ufeffred\r\ngreen\r\nblue\r\n\r\n",
        "red\rgreen\rblue\r",
        "\n red \n\ngreen\t\n\nblue\n",
        "background\nred\ngreen\nblue\n",
        "???\nred\ngreen\nblue\n",
        "0 red\n1 green\n2 blue\n",
        "2:blue\n0:red\n1:green\n",
        "1. red\n2. green\n3. blue\n",
        "0\t__background__\n1\tred\n2\tgreen\n3\tblue\n",
        'index,mid,display_name\n0,/m/1,red\n1,/m/2,"green"\n2,/m/3,blue\n',
        "Name;ID;note;\nblue;2;x;\n;;;\nred;0;x;\ngreen;1;x;\n",
        "Colours\n0 red\n1 green\n2 blue\n",
        "{0: 'red',\n 1: 'green',\n 2: 'blue'}",
        '["red", "green", "blue"]',
        '{"0": ["n01", "red"], "1": ["n02", "green"], "2": ["n03", "blue"]}',
    ],
)
def test_every_form_names_the_same_classes(command, text):
    top = labels_of(command, text).json()["top"]
    assert [entry["label"] for entry in top] == ["red", "green", "blue"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("green\nblue\n", ["background", "green", "blue"]),
        ("0 red\n2 blue\n", ["red", None, "blue"]),
        ("red\n\nblue\n", ["red", None, "blue"]),
        ("1 euro\n5 euro\n10 euro\n", ["1 euro", "5 euro", "10 euro"]),
        ("0\n1\n2\n", ["0", "1", "2"]),
        ("0.5 l\n1.0 l\n1.5 l\n", ["0.5 l", "1.0 l", "1.5 l"]),
    ],
)
def test_gaps_and_names_with_numbers_keep_their_places(command, text, expected):
    assert [entry["label"] for entry in labels_of(command, text).json()["top"]] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb\nc\nd\n", "4 labels for the model's 3 classes"),
        ("", "0 labels"),
        ("id,name\n0,a\none,b\n2,c\n", "line 3 lacks"),
        ("0: a\n0: b\n1: c\n", "class 0 is both 'a' and 'b'"),
        ("0: a\n999999999: b\n", "limit"),
    ],
)
def test_labels_that_do_not_match_are_refused(command, text, message):
    assert message in labels_of(command, text).failure()


def test_control_characters_do_not_reach_the_terminal(command):
    Path("names.txt").write_text("\x1b[2Jred\ngreen\nblue")
    assert command("run", "colours.armnn", "--labels", "names.txt").out.startswith(r"\x1b[2Jred")
