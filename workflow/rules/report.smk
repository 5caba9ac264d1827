from weightdecay.jobs.report import caption_of, front_page


report: "../report/front_page.rst"


class FrontPage(dict):
    """The template can reach only `config`, and must read the results after they are made."""

    caption = staticmethod(caption_of)

    def read(self):
        return front_page(PROJECT)


if COMMAND.report:
    config["front_page"] = FrontPage()
