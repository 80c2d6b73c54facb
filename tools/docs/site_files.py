"""A MkDocs hook that lays the site out as the repository is, so that one link works in both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
PUBLISHED = (
    "README.md",
    "CONTRIBUTING.md",
    "docs/**/*.*",
    "notebooks/*.ipynb",
    "csrc/include/pynn.h",
    "pynn/_demo/CREDITS.md",
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    theme = [file for file in files if file.src_dir != config.docs_dir]
    ours = [
        File(str(path.relative_to(ROOT)), str(ROOT), config.site_dir, config.use_directory_urls)
        for pattern in PUBLISHED
        for path in sorted(ROOT.glob(pattern))
    ]
    return Files(theme + ours)
