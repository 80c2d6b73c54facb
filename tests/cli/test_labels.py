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
        "class_index,class_name\n2,blue\n1,green\n0,red\n",
        "idx,name\n2,blue\n1,green\n0,red\n",
        ",name\n2,blue\n1,green\n0,red\n",
        "label,name\n2,blue\n1,green\n0,red\n",
        "label,category\n2,blue\n1,green\n0,red\n",
        "Farbe;Nr.\nblue;2\ngreen;1\nred;0\n",
        "blue\t2\ngreen\t1\nred\t0\n",
        "Colours,,\n\nphotos,name,code\n40,blue,2.0\n7,green,1.0\n1,red,0.0\n",
        "name,photos\nred,40\ngreen,7\nblue,12\n",
        ",id,name\n0,1,red\n1,2,green\n2,3,blue\n",
        '"0","red",\n"1","green",\n"2","blue",\n',
        '[{"id": 2, "name": "blue"}, {"id": 0, "name": "red"}, {"id": 1, "name": "green"}]',
        '[{"name": " red "}, {"name": "green"}, {"name": "blue"}]',
        '[[2, "blue"], [1, "green"], [0, "red"]]',
        '{"blue": 2, "green": 1, "red": 0}',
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
        ("1 star\n2 stars\n3 stars\n", ["1 star", "2 stars", "3 stars"]),
        ("0 stars\n1 star\n2 stars\n", ["0 stars", "1 star", "2 stars"]),
        ("cat, tabby\ndog, pug\nfox\n", ["cat, tabby", "dog, pug", "fox"]),
        ("0,cat, tabby\n1,dog, pug\n2,fox\n", ["cat, tabby", "dog, pug", "fox"]),
        ("id,name\n2,10\n1,20\n0,50\n", ["50", "20", "10"]),
        ("[\n{\n}\n", ["[", "{", "}"]),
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
        ("0: a\n1: b\n7: c\n", "has number 7, but there are 3 classes"),
        (",id,name\n0,2,blue\n1,1,green\n2,0,red\n", "columns 1, 2 could each hold"),
        ("id,en,de\n0,red,rot\n1,green,gruen\n2,blue,blau\n", "which column holds the names"),
        ('["red",\n"green",\n"blue",]', "not valid JSON"),
        ('```json\n["red", "green", "blue"]\n```', "not valid JSON"),
        ("['red',\n'green',\n'blue']", "not valid JSON"),
        ("id,name\n0,\n1,\n2,\n", "0 labels"),
        ('{"0": {"a": 1}}', "expected the name of a class"),
    ],
)
def test_labels_that_do_not_match_are_refused(command, text, message):
    assert message in labels_of(command, text).failure()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("green\nblue\n", "2 labels for 3 classes, so class 0 is taken to be a background"),
        ("1: red\n2: green\n3: blue\n", "count from 1, so class 0 is taken to be 'red'"),
        ("dummy\nred\ngreen\nblue\n", "'dummy' is left out"),
        ("0: red\n1: green\n", "1 of 3 classes have no label"),
    ],
)
def test_an_assumption_is_told(command, text, message):
    assert message in labels_of(command, text).err
    assert "names.txt" not in labels_of(command, "red\ngreen\nblue").err


def test_control_characters_do_not_reach_the_terminal(command):
    Path("names.txt").write_text("\x1b[2Jred\ngreen\nblue")
    assert command("run", "colours.armnn", "--labels", "names.txt").out.startswith(r"\x1b[2Jred")
