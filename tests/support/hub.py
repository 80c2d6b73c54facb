"""Published models, for the tests of the manual and the notebooks."""

import pytest


def download_or_skip(files):
    """Bring each (repository, file) into the Hugging Face cache, or skip without a network."""
    for repository, file in files:
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(repository, file)
        except OSError as error:
            pytest.skip(f"{repository} cannot be downloaded: {error}")
