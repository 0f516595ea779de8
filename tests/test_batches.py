import itertools
import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from drawings import code_blocks, quadrants
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import edgeseg
from edgeseg.batch import task
from edgeseg.cli import main
from edgeseg.output import png

NAMES = ["a.jpg", "a.png", "broken.jpg", "sub/a.jpg"]


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    """Three images, a damaged one and two files that are no part of a batch, in ./photos."""
    monkeypatch.chdir(tmp_path)
    Path("photos/sub").mkdir(parents=True)
    for index, name in enumerate(NAMES):
        Image.fromarray(quadrants(60 + 10 * index)).save(f"photos/{name}")
    os.truncate("photos/broken.jpg", 700)
    Path("photos/notes.txt").write_text("no picture")
    Path("photos/._a.jpg").write_text("no picture")


def segment(capsys, *arguments):
    """The exit status, the JSON lines and the error lines."""
    status = main(["segment", "--json", *arguments])
    out, err = capsys.readouterr()
    return status, [json.loads(line) for line in out.splitlines()], err.splitlines()


def statuses(capsys, *arguments):
    lines = segment(capsys, "photos", "-o", "out", *arguments)[1]
    return "".join(line["status"][0] for line in lines)


def check_items(items, **options):
    assert [item.path for item in items] == [Path("photos", name) for name in NAMES]
    for item in items:
        if item.path.name == "broken.jpg":
            with pytest.raises(edgeseg.ImageError, match=r"broken\.jpg"):
                item.result()
        else:
            alone = edgeseg.run(item.path, **options)
            assert np.array_equal(item, alone) and item.n_segments == alone.n_segments


def test_one_image(capsys):
    arguments = "photos/a.jpg", "--profile", "glass", "-o", "labels.png", "--overlay", "o.png"
    status, (line,), errors = segment(capsys, *arguments)
    expected = edgeseg.run("photos/a.jpg", "glass")
    assert (status, errors, line["n_segments"]) == (0, [], expected.n_segments)
    assert np.array_equal(Image.open("labels.png"), expected)
    assert np.array_equal(Image.open("o.png"), expected.overlay())
    assert main(["segment", *arguments]) == 0
    assert capsys.readouterr().out.endswith("-> labels.png, o.png\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("missing.jpg", "No such file"),
        ("photos/notes.txt", "not an image"),
        ("photos/a.jpg --profile glas", "Did you mean"),
        ("photos/a.jpg --max-memory 1KB", "a.jpg: a 90×60 image needs at least"),
        ("photos/a.jpg -o labels.jpg", ".png or .npz"),
        ("photos/a.jpg --overlay o.gif", ".jpg or .png"),
        ("photos/a.jpg -o photos/notes.txt/labels.png", "notes.txt"),
        ("photos/a.png -o photos/sub/../a.png", "replace an input"),
        ("photos/a.png -o link.png", "replace an input"),
        ("photos/a.png --overlay photos/a.png", "replace an input"),
        ("photos/a.png -o x.png --overlay x.png", "replace another output"),
        ("--overlay photos/a.jpg photos/a.png", "didn't draw"),
        ("photos/a.png --overlay photos/._a.jpg", "didn't draw"),
        ("photos/a.jpg -o photos/a.png", "didn't write"),
        ("photos/a.jpg -o link.png", "didn't write"),
        ("photos/a.jpg -o y.png --format npz", "doesn't match --format"),
        ("photos -o labels.png", "pass a folder"),
        ("photos --jobs 0", "from 1 up"),
        ("empty", "holds no images"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(arguments, words, capsys):
    Path("link.png").symlink_to("photos/a.png")
    Path("empty").mkdir()
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, _, (error,) = segment(capsys, *arguments.split())
    assert status == 1 and words in error
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_folder_goes_on_past_a_bad_file(capsys):
    status, lines, (error,) = segment(capsys, "photos", "photos/a.jpg", "-o", "out", "--overlay")
    assert status == 1 and "broken.jpg" in error and len(lines) == 4
    for name in set(NAMES) - {"broken.jpg"}:
        assert np.array_equal(edgeseg.load(f"out/{name}.labels.png"), edgeseg.run(f"photos/{name}"))
        assert Image.open(f"out/{name}.overlay.jpg").size == Image.open(f"photos/{name}").size


def test_outputs_beside_the_inputs_are_not_taken_for_inputs(capsys):
    for expected in ("ddfd", "ssfs"):
        assert statuses(capsys, "-o", "photos", "--overlay") == expected
    everything = sorted(map(str, Path("photos").glob("a.*")))
    status, lines, _ = segment(capsys, *everything, "-o", "photos")
    assert (len(everything), status) == (6, 0)
    assert [(line["input"], line["status"]) for line in lines] == [
        ("photos/a.jpg", "skipped"),
        ("photos/a.png", "skipped"),
    ]


def test_a_named_output_replaces_labels_and_other_files_only_by_force(capsys):
    for image in ("photos/a.jpg", "photos/sub/a.jpg"):
        assert segment(capsys, image, "-o", "labels.png")[0] == 0
    assert segment(capsys, "photos/a.jpg", "-o", "photos/a.png", "--force")[0] == 0
    assert np.array_equal(edgeseg.load("photos/a.png"), edgeseg.run("photos/a.jpg"))


def test_the_outputs_of_another_image_with_the_same_name_are_kept(capsys, monkeypatch):
    def status(image, *arguments):
        return segment(capsys, image, "-o", "out", "--overlay", *arguments)[1][0]["status"]

    assert status("photos/a.jpg") == "done"
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert status("photos/sub") == status("photos/sub", "--format", "npz") == "failed"
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    shutil.copytree("photos", "copy")
    assert status("copy/a.jpg") == "skipped"
    for folder in ("photos", "out"):
        shutil.move(folder, f"moved/{folder}")
    monkeypatch.chdir("moved")
    assert status("photos/a.jpg", "-n", "2") == status("photos/sub", "--force") == "done"


def test_another_photo_at_the_same_path_replaces_nothing(capsys):
    assert statuses(capsys, "--overlay") == "ddfd"
    before = {path: path.read_bytes() for path in Path("out").glob("a.*")}
    Image.fromarray(quadrants(44)).save("photos/a.jpg")
    assert statuses(capsys, "--overlay") == "fsfs"
    assert {path: path.read_bytes() for path in before} == before
    assert statuses(capsys, "--force") == "ddfd"
    assert edgeseg.load("out/a.jpg.labels.png").labels.shape == (44, 90)


def saved_again(path, labels):
    result = edgeseg.load(path)
    result.labels[:] = labels
    result.save(path)


def edited_with_its_record(path, labels, writer=np.savez_compressed):
    if path.suffix == ".npz":
        return writer(path, **dict(np.load(path)) | {"labels": labels})
    (text := PngInfo()).add_text("edgeseg", Image.open(path).info["edgeseg"])
    return Image.fromarray(labels).save(path, pnginfo=text)


def edited_in_a_zip_tool(path, labels):
    np.save("labels.npy", labels)
    with zipfile.ZipFile(path) as archive:
        record = archive.getinfo("edgeseg.npy"), archive.read("edgeseg.npy")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(*record)
        archive.write("labels.npy")


@pytest.mark.parametrize(
    ("kind", "correct"),
    [
        *itertools.product(["png", "npz"], [saved_again, edited_with_its_record]),
        ("png", lambda path, labels: Image.fromarray(labels).save(path)),
        ("npz", lambda path, labels: edited_with_its_record(path, labels, np.savez)),
        ("npz", edited_in_a_zip_tool),
    ],
)
def test_corrected_labels_are_kept(kind, correct, capsys):
    def rerun(*arguments):
        return statuses(capsys, "--format", kind, *arguments)

    assert rerun() == "ddfd"
    path = Path(f"out/a.jpg.labels.{kind}")
    correct(path, np.tri(60, 90, dtype=np.uint16) + 1)
    corrected = path.read_bytes()
    assert rerun()[0] in "sf"
    assert rerun("--overlay") == rerun("-n", "2") == "fdfd"
    status, _, (error,) = segment(capsys, "photos/a.jpg", "-o", str(path))
    assert status == 1 and "--force" in error and path.read_bytes() == corrected
    assert rerun("--force") == "ddfd" and path.read_bytes() != corrected


@pytest.mark.parametrize("kind", ["png", "npz"])
def test_outputs_of_version_0_1_are_still_ours(kind, capsys):
    shutil.copytree(Path(__file__).with_name("fixtures") / "batch-0.1", "old")
    arguments = "old", "-o", "old", "--overlay", "-n", "2", "--format", kind
    status, (line,), _ = segment(capsys, *arguments)
    assert (status, line["status"]) == (0, "done")
    assert edgeseg.load(f"old/a.png.labels.{kind}").n_segments == 2


def test_a_killed_batch_leaves_nothing_behind_once_it_is_resumed(capsys):
    code = """if True:
        import os, edgeseg
        os.fsync = lambda descriptor: os.kill(os.getpid(), 9)
        edgeseg.run_many("photos", output="out")
    """
    edgeseg.run_many("photos", output="warm")  # or the kernels' cache would be the first write
    subprocess.run([sys.executable, "-c", code])
    assert len(list(Path("out").glob(".*.part"))) == 1
    assert statuses(capsys) == "ddfd" and not list(Path("out").rglob("*.part"))


def test_linked_folders_are_searched_without_going_in_circles():
    Path("album").mkdir()
    for link, target in {"album/in": "../photos/sub", "photos/sub/back": "../../album"}.items():
        Path(link).symlink_to(target)
    Path("album/up").symlink_to("..")
    assert [item.path for item in edgeseg.run_many("album")] == [Path("album/in/a.jpg")]


def test_long_names_are_shortened_and_stay_apart(capsys):
    names = ["é" * 122 + f"{letter}.jpg" for letter in "ab"]
    for name in names:
        shutil.copy("photos/a.jpg", name)
    assert segment(capsys, *names, "-o", "out", "--overlay")[0] == 0
    assert len(list(Path("out").iterdir())) == 4
    with pytest.raises(OSError, match=r"too long: 'x+\.png'$"):
        edgeseg.run(names[0]).save("x" * 255 + ".png")


def test_a_pipe_as_input():
    command = [sys.executable, "-m", "edgeseg", "segment", "/dev/stdin", "-o", "y.png"]
    subprocess.run(command, input=Path("photos/a.png").read_bytes(), check=True)
    assert np.array_equal(edgeseg.load("y.png"), edgeseg.run("photos/a.png"))


def test_run_many_explains_a_wrong_keyword():
    with pytest.raises(edgeseg.OptionError, match="Did you mean 'n_segments'"):
        edgeseg.run_many("photos", n_segment=3)
    with pytest.raises(edgeseg.OptionError, match="channels is for arrays"):
        edgeseg.run_many("photos", channels="BGR")


@pytest.mark.parametrize("method", ["save", "to_csv", "to_coco"])
def test_a_result_never_replaces_its_input(method):
    Path("link.png").symlink_to("photos/a.png")
    before = Path("link.png").read_bytes()
    with Image.open("photos/a.png") as image:
        for given in ("photos/a.png", image):
            with pytest.raises(edgeseg.OptionError, match="would replace the image"):
                getattr(edgeseg.run(given).cut(2), method)("link.png")
    assert Path("photos/a.png").read_bytes() == before


def test_odd_names_stay_apart_and_on_one_line(capsys):
    names = ["photos/A.JPG", 'photos/two\nlines "é".jpg', os.fsdecode(b"photos/\xff.jpg")]
    for name in names:
        shutil.copy("photos/a.jpg", name)
    lines = segment(capsys, "photos/a.jpg", *names, "-o", "out")[1]
    assert [line["input"] for line in lines[1:]] == names
    assert len({path.name.casefold() for path in Path("out").iterdir()}) == 4
    assert main(["segment", *names, "-o", "out"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 3


@pytest.mark.parametrize("kind", ["png", "npz"])
def test_a_rerun_skips_only_what_is_really_done(kind, capsys):
    def rerun(*arguments):
        return statuses(capsys, "--format", kind, *arguments)

    assert [rerun(), rerun("--jobs", "2"), rerun("--force")] == ["ddfd", "ssfs", "ddfd"]
    assert [rerun("--overlay"), rerun("--overlay")] == ["ddfd", "ssfs"]
    assert [rerun("-n", "2"), rerun("-n", "2")] == ["ddfd", "ssfs"]
    assert rerun("-n", "2", "--overlay") == "ddfd"  # the overlays still show the earlier cut

    stamp, content = Path("photos/a.jpg").stat(), bytearray(Path("photos/a.jpg").read_bytes())
    content[30] += 1  # a quantiser: another picture, with the same size and date
    Path("photos/a.jpg").write_bytes(content)
    os.utime("photos/a.jpg", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    os.utime("photos/a.png", (0, 0))
    output = Path(f"out/sub/a.jpg.labels.{kind}")
    os.truncate(output, output.stat().st_size - 20)
    assert rerun("-n", "2") == "fsfd"


def test_a_rerun_notices_masks_and_distrusts_functions():
    def skipped(**options):
        return edgeseg.run_many("photos/a.jpg", output="out", **options)[0].skipped

    masks = [np.tri(60, 90, k, bool) for k in (0, 0, 1)]
    assert [skipped(mask=mask) for mask in masks] == [False, True, False]
    assert not any(skipped(method=lambda rgb, c=c: rgb[..., c] > 99) for c in (0, 1))


@pytest.mark.parametrize("form", [str, Image.open])
def test_a_batch_takes_a_mask_as_a_picture_and_notices_its_changes(form):
    for diagonal, is_done in ((0, False), (0, True), (1, False)):
        inside = np.tri(60, 90, diagonal, bool)
        Image.fromarray(inside).convert("RGB").save("mask.png")
        (item,) = edgeseg.run_many("photos/a.jpg", output="out", mask=form("mask.png"), jobs=2)
        assert np.array_equal(item.labels > 0, inside) and item.skipped == is_done


def test_an_interruption_leaves_whole_files_only(capsys, monkeypatch):
    write_png = png.write_png

    def interrupted(file, labels, *text):
        write_png(file, labels, *text)
        if len(labels) == 70:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(png, "write_png", interrupted)
        assert segment(capsys, "photos", "-o", "out")[0] == 130
    assert os.listdir("out") == ["a.jpg.labels.png"]  # noqa: PTH208
    assert statuses(capsys) == "sdfd"


@pytest.mark.parametrize("plans_in_budget", [1, 2])
def test_jobs_share_the_budget(plans_in_budget, monkeypatch):
    paths = [shutil.copy("photos/a.jpg", f"{index}.jpg") for index in range(8)]
    budget = edgeseg.plan(paths[0]).memory_bytes * plans_in_budget + 1000
    real, running, seen = task.segment, [], []
    together = threading.Barrier(plans_in_budget, timeout=30)

    def counted(source, options):
        running.append(source)
        together.wait()
        outcome = real(source, options)
        seen.append(len(running))
        together.wait()
        running.remove(source)
        return outcome

    expected = edgeseg.run(paths[0], max_memory=budget)
    monkeypatch.setattr(task, "segment", counted)
    items = edgeseg.run_many(paths, jobs=4, max_memory=budget)
    assert max(seen) == plans_in_budget
    assert all(np.array_equal(item, expected) and item.plan == expected.plan for item in items)


@pytest.mark.parametrize("budget", ["45MB", "20MB"])
def test_the_command_keeps_to_one_budget_with_jobs_and_overlays(budget):
    Path("large").mkdir()
    for index, shape in enumerate([(1500, 2000), (900, 1200), (700, 900), (1400, 1900)] * 2):
        Image.fromarray(quadrants(*shape)).save(f"large/{index}.jpg")
    script = f"""if True:
        import edgeseg, edgeseg.cli
        edgeseg.cli.main("segment large -j4 --overlay --max-memory {budget} -o warm".split())
        with edgeseg.measure("{budget}"):
            assert not edgeseg.cli.main("segment large -j4 --overlay --max-memory {budget}".split())
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    alone = edgeseg.run("large/0.jpg", max_memory=budget)
    assert np.array_equal(edgeseg.load("0.jpg.labels.png"), alone)
    assert (Image.open("0.jpg.overlay.jpg").width == 2000) == (budget == "45MB")


def test_run_many_here_and_on_threads():
    check_items(edgeseg.run_many("photos", n_segments=3, progress=True), n_segments=3)
    with ThreadPoolExecutor(3) as threads:
        check_items(edgeseg.run_many([Path("photos")], output="out", executor=threads))
    assert edgeseg.run_many([], output="out") == []
    with pytest.raises(edgeseg.OptionError, match="takes paths"):
        edgeseg.run_many([quadrants()])


def test_run_is_safe_from_threads_and_after_a_fork_among_them():
    images = [quadrants(1100 + seed, 2000, seed) for seed in range(3)]
    expected = [edgeseg.run(image, "pi-4").labels for image in images]
    with ThreadPoolExecutor(4) as threads:
        here = threads.map(edgeseg.run, images * 4, ["pi-4"] * 12)
        with multiprocessing.get_context("fork").Pool(2) as pool:  # it ends a child that hangs
            there = pool.starmap_async(edgeseg.run, [(image, "pi-4") for image in images]).get(60)
    for result, labels in zip([*there, *here], expected * 5, strict=True):
        assert np.array_equal(result, labels)


def test_run_many_on_processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as processes:
        options = {"method": edgeseg.MGLP(side=12), "profile": edgeseg.Profile(max_memory="50MB")}
        check_items(edgeseg.run_many("photos", executor=processes, **options), **options)


def test_errors_pickle():
    with pytest.raises(edgeseg.BudgetError) as refusal:
        edgeseg.run(quadrants(), max_memory=1000)
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (str(copy), copy.needed_bytes) == (str(refusal.value), refusal.value.needed_bytes)


def die(_rgb):
    os._exit(1)


def test_a_pool_that_breaks_still_gives_an_item_for_each_image():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as processes:
        for _ in range(2):
            items = edgeseg.run_many("photos", executor=processes, method=die)
            assert len(items) == 4 and all(item.error for item in items)


def test_a_dask_cluster():
    from dask.distributed import Client, LocalCluster

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        executor = client.get_executor()
        check_items(edgeseg.run_many("photos", "glass", executor=executor), profile="glass")
        for done in (0, 3):
            items = edgeseg.run_many("photos", output="out", executor=executor)
            check_items(items)
            assert sum(item.skipped for item in items) == done


def test_the_example_in_the_docs(capsys):
    exec(code_blocks("batches.md")[0], {})
    assert len(capsys.readouterr().out.splitlines()) == 4 and Path("labels/sub").is_dir()


def test_the_demo_leaves_out_a_selection_that_does_not_fit(capsys):
    assert main(["demo", "--max-memory", "18MB"]) == 0
    assert "left out: it needs" in capsys.readouterr().out and Path("edgeseg-demo.jpg").exists()


def test_demo(capsys):
    assert main(["demo"]) == 0
    rows = {line[:13].strip(): line[13:] for line in capsys.readouterr().out.splitlines()}
    assert 8 <= int(rows["segments"]) <= 30 and "scale λ" in rows and "ms" in rows["time here"]
    assert 9 < float(rows["memory here"].split()[0]) <= float(rows["memory"].split()[2])
    assert Image.open("edgeseg-demo.jpg").size == (2736, 1824)
    # The larger balloon is lit, and the sky beside it dimmed.
    selection = Image.open("edgeseg-demo-selection.jpg")
    assert max(selection.getpixel((342, 260))) > 200 > max(selection.getpixel((1300, 40)))
