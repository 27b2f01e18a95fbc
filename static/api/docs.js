const operations = document.getElementById("operations");

const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

SwaggerUIBundle({
  domNode: operations,
  url: operations.dataset.schema,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
  // Lets someone who is signed in try requests without a token.
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = operations.dataset.csrfToken;
    return request;
  },
});
